"""The MPI communicator and launcher."""
