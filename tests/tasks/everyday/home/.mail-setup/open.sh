# Opens Thunderbird on a new profile, so that no lock, index or open tab is left from the task before.
set -e
if [ ! -e /tmp/outbox-started ]; then
    python3 .mail-setup/outbox.py
    touch /tmp/outbox-started
fi
profile=$(mktemp -d)
cat .thunderbird/default/user.js .mail-setup/user.js >"$profile/user.js"
cp .mail-setup/session.json .mail-setup/xulstore.json "$profile"
exec thunderbird --new-instance --profile "$profile"
