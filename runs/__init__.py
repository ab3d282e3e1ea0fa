"""Running graphs: the Workflow class, checkpoints, run history and Temporal."""
