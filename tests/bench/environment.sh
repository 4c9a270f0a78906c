# shellcheck shell=bash
bench=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

# Sets $venv to the virtual environment NAME, and makes it anew unless it already holds REQUIREMENTS.
use_environment() {
  local name=$1 requirements=$bench/$2
  venv=$(cd "$bench/../.." && pwd)/target/bench/$name
  if ! cmp --silent "$requirements" "$venv/installed.txt"; then
    echo "installing $2 into $venv" >&2
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$requirements" >&2
    cp "$requirements" "$venv/installed.txt"
  fi
}
