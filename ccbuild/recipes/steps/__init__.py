"""The parts of a command that outgrew its page: one photo's or scene's work, and the shared last step."""
