#!/bin/sh
# The tests of explain's page need Chromium. It is installed here only where that takes no password.
set -e
for name in chromium chromium-browser google-chrome chrome; do
    if command -v "$name" >/dev/null; then exit 0; fi
done
if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq chromium fonts-noto-cjk >/dev/null
else
    echo "Chromium is not on PATH; install it to run the browser tests." >&2
fi
