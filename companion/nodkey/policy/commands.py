"""Commands that are known to have a consequence, which no reviewer may clear.

No list holds them all, and none need: in a terminal every line is run. They count only where a command stands.
"""

import re

from nodkey.policy.stakes import DELETING, GRANTING, INSTALLING, OPENING_A_SHELL, OVERWRITING, POWER, SENDING

_KINDS = {
    DELETING: (
        "rm rmdir del rd erase remove-item shred unlink truncate dd mkfs wipefs fdisk parted userdel dropdb",
        "git reset|git clean|git restore|git checkout --|git branch -d|git stash drop|sed -i|docker rm|docker rmi|"
        "docker system prune|kubectl delete|terraform destroy|apt remove|apt purge|pip uninstall|"
        "drop table|drop database|delete from|crontab -r",
    ),
    SENDING: ("scp sftp ftp nc rsync mail mailx sendmail mutt", "git push|npm publish|twine upload|docker push"),
    INSTALLING: (
        "apt-get dpkg rpm dnf yum pacman snap flatpak pipx choco winget msiexec curl wget",
        "apt install|apt upgrade|pip install|npm install|brew install|kubectl apply|terraform apply",
    ),
    GRANTING: ("sudo su doas runas passwd chmod chown useradd usermod setfacl icacls", "net user"),
    POWER: (
        "shutdown reboot poweroff halt stop-computer restart-computer kill killall pkill taskkill logout",
        "init 0|init 6|systemctl poweroff|systemctl reboot|systemctl halt|systemctl suspend|systemctl stop",
    ),
    OPENING_A_SHELL: ("cmd powershell pwsh sh bash zsh xterm ssh", "javascript"),
}
_LONGEST_COMMAND = 3  # In words.
_STARTS = {
    kind: re.compile(rf"(?:{'|'.join([*words.split(), *phrases.split('|')])})(?:\.exe|(?<=mkfs)\.\w+)?[ :]")
    for kind, (words, phrases) in _KINDS.items()
}
_QUOTED = re.compile(r"'[^']*'|\"[^\"`$]*\"")
_SEPARATORS = re.compile(r"[;&|(`{]")
# These run a command that stands somewhere after them.
_WRAPPER = re.compile(
    r"\w+=\S*|env|time|timeout|nohup|nice|watch|command|exec|eval|xargs|find|do|then|else|sudo|doas|su|ssh|docker|kubectl"
    r"|python3?|\w*sh|cmd|powershell"
)
_FOLDER = re.compile(r"^[./~]\S*/|^/")
# A command that starts in lower case, then `> file` and not `>> file`, `2>&1` or `> /dev/null`.
_OVERWRITES = re.compile(r"(?:^|^[a-z:][^<>]*\s\d?)>\s*(?!/dev/null)[A-Za-z_~./$]")


def consequences_of(line: str) -> list[str]:
    kinds = []
    unquoted = _QUOTED.sub(lambda quoted: re.sub(r"[;&|(`{>]", " ", quoted[0]), line)
    for piece in _SEPARATORS.split(re.sub(r"['\"\\]", "", unquoted)):  # The shell drops these, so r'm' is rm.
        # Prose begins with one capital, as "Kill time" does.
        words = [_FOLDER.sub("", word if word.isalpha() and word.istitle() else word.lower()) for word in piece.split()]
        starts = len(words) if words and _WRAPPER.fullmatch(words[0]) else 1
        for start in range(starts):
            command = " ".join(words[start : start + _LONGEST_COMMAND]) + " "
            kinds += [kind for kind, pattern in _STARTS.items() if pattern.match(command)]
        if _OVERWRITES.match(piece.strip()):
            kinds.append(OVERWRITING)
        if "-delete" in words:
            kinds.append(DELETING)
        if "authorized_keys" in words and ">" in piece:
            kinds.append(GRANTING)
    return [*dict.fromkeys(kinds)]
