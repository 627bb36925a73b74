"""The `nodkey` command with next to no waits, so that 3,000 steps take minutes and no constant hides growth."""

from nodkey.cli import main
from nodkey.run import effects
from nodkey.screen import settle

if __name__ == "__main__":
    settle.QUIET_SECONDS = settle._SAMPLE_SECONDS = 0.001
    effects.LATE_ANSWER_SECONDS = 0
    main()
