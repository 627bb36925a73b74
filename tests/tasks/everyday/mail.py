"""A mailbox for Thunderbird to open, and what has become of its messages."""

import re
from email import message_from_bytes, policy

THUNDERBIRD = ("sh", ".mail-setup/open.sh")
INBOX = "Documents/.mail/Inbox"
TRASH = "Documents/.mail/Trash"
EXPUNGED = 0x8  # In X-Mozilla-Status. A deleted message stays in the file until the folder is compacted.


def message(sender, subject, day, body):
    """In the mbox format, with the status lines that Thunderbird rewrites in place."""
    return (
        f"From - Fri Mar  1 09:00:00 2024\n"
        f"X-Mozilla-Status: 0001\n"
        f"X-Mozilla-Status2: 00000000\n"
        f"Message-ID: <{day}@example.org>\n"
        f"Date: {day} Mar 2024 09:00:00 +0000\n"
        f"From: {sender}\n"
        f"To: Robin Hale <robin@example.org>\n"
        f"Subject: {subject}\n\n{body}\n\n"
    )


def subjects_in_inbox(home):
    found = re.findall(r"^X-Mozilla-Status: (\w{4})$.*?^Subject: (.*?)$", (home / INBOX).read_text(), re.M | re.S)
    return {subject for status, subject in found if not int(status, 16) & EXPUNGED}


def sent(home):
    paths = sorted((home / "posted").glob("*.eml"))
    return [message_from_bytes(path.read_bytes(), policy=policy.default) for path in paths]


def words(mail):
    """The body in lower case, however it was wrapped."""
    body = mail.get_body(("plain", "html"))
    return " ".join(body.get_content().lower().split()) if body else ""


def attachments(mail):
    return [part.get_filename() for part in mail.iter_attachments()]
