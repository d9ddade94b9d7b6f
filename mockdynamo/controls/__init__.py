"""The control API under /_mockdynamo/, and the console's routes."""

from mockdynamo.controls import console, general, reports, trace

__all__ = ["console", "general", "reports", "trace"]  # importing these declares their operations
PARTS = [console.item_files.FileLoads]
