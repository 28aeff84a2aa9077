# The MPI and BOINC back ends.
