"""OpenTelemetry exports of Claude Code, Cowork, Codex and Gemini CLI."""
