"""MPI: the communicator, messages between ranks, and launching them."""
