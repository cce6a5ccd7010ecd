"""Bills that were saved from Anthropic or OpenAI. They are compared with the logs, and never added to them."""
