"""Who collects and who learns, and when: in one process, or over MPI ranks."""
