"""Reading instrument exports; writing models for other tools."""
