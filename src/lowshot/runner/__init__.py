"""What happens around a stage: locks, GPUs, processes and the record. No part of a fingerprint."""
