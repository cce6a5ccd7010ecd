"""Google's Gemini CLI: chat files."""

PROGRAM = "gemini"
PROJECT_ROOT_FILE = ".project_root"
