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
_STARTS = {
    kind: re.compile(rf"(?:{'|'.join(map(re.escape, [*words.split(), *phrases.split('|')]))})(?:\.\w+)?[ :]")
    for kind, (words, phrases) in _KINDS.items()
}
_SEPARATORS = re.compile(r"[;&|(`{]")
# These only say how the next word is run.
_PREAMBLE = re.compile(r"(?:\w+=\S*|env|time|nohup|command|exec|eval|xargs|sudo|do|then|else|\S+ -c|\S+ /c|-\S+) |\S*/")
# A command that starts in lower case, then `> file` and not `>> file`, `2>&1` or `> /dev/null`.
_OVERWRITES = re.compile(r"(?:^|^[a-z:][^<>]*\s\d?)>\s*(?!/dev/null)[A-Za-z_~./$]")


def consequences_of(line: str) -> list[str]:
    """Only small letters match, as prose begins with a capital."""
    kinds = []
    for piece in _SEPARATORS.split(re.sub(r"['\"\\]", "", line)):  # The shell drops these, so r'm' is rm.
        command = " ".join(piece.split()) + " "
        if _OVERWRITES.match(command):
            kinds.append(OVERWRITING)
        if " -delete " in command or " -exec rm " in command:
            kinds.append(DELETING)
        while command:
            kinds += [kind for kind, start in _STARTS.items() if start.match(command)]
            preamble = _PREAMBLE.match(command)
            command = command[preamble.end() :] if preamble else ""
    return kinds
