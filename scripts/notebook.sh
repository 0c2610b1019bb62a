#!/usr/bin/env bash
# Usage: notebook.sh [FLAG...]. Opens JupyterLab on notebooks/, with those flags.
. "$(dirname "$0")/setup.sh"

need_system openmpi
need_pmr
need_python_packages notebook

# JupyterLab would otherwise greet a new user with a question about its news.
settings=$venv/share/jupyter/lab/settings
mkdir -p "$settings"
echo '{"@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": false}}' \
  >"$settings/overrides.json"

step "JupyterLab; Ctrl-C ends it"
cd notebooks
exec jupyter lab --allow-root \
  --LabApp.default_url=/lab/tree/1-first-steps.ipynb --LabApp.extension_manager=readonly \
  --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate "$@"
