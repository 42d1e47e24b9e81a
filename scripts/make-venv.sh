#!/bin/sh
# `make-venv.sh PYTHON...` keeps a .venv that can run critlab. Otherwise it makes one with the first
# of those Pythons that can, or says why none can, before anything is downloaded.

# Prints why the Python that runs it will not do. Python 2 must be able to read it too.
CHECK='
import platform, sys
mac = platform.mac_ver()[0]
if not (3, 11) <= sys.version_info[:2] <= (3, 14):
    print("it is Python %s, and critlab needs 3.11 to 3.14" % platform.python_version())
elif mac and platform.machine() != "arm64":
    print("it is for an Intel Mac, and PyTorch is not: use an arm64 Python, or Docker Compose")
elif mac and int(mac.split(".")[0]) < 14:
    print("this is macOS %s, and PyTorch needs 14 or later: upgrade, or use Docker Compose" % mac)
else:
    try:
        __import__(sys.argv[1])
    except ImportError:
        print("it has no %s (on Debian and Ubuntu, install python3-venv)" % sys.argv[1])
'

problem_of() {
    "$1" -c "$CHECK" "$2" 2>/dev/null || echo "it is not installed, or does not start"
}

old=$(problem_of .venv/bin/python pip)
[ -z "$old" ] && exit 0

problems=
for python in "$@"; do
    problem=$(problem_of "$python" ensurepip)
    if [ -z "$problem" ]; then
        [ -e .venv ] && echo "Making .venv afresh with $python. Its own Python will not do: $old."
        exec "$python" -m venv --clear .venv
    fi
    problems="$problems  $python: $problem
"
done
printf 'No Python here can run critlab.\n%sName one that can, as in: make demo PYTHON=/path/to/python3.12\n' "$problems" >&2
exit 1
