"""A reviewer that is played from outside, through the command FOLDER/review."""

from tests.tasks.everyday.folders import install_command, save_png
from tests.tasks.reviewer import folder_server


class StandInReviewer(folder_server):
    def __init__(self, folder):
        super().__init__(folder)
        install_command("reviewer", folder / "review")

    def count_requests(self):
        return len(list(self._folder.glob("*.txt")))

    def _keep_picture(self, name, jpeg):
        save_png(jpeg, name.with_suffix(".png"))
