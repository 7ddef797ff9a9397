"""Train a harmonizer: the loop, checkpoints, several processes, and the RUN folder."""
