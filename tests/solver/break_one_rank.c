/* Preloaded into each rank, it gives rank FAULTY_RANK the fault named by FAULT:
 *   send      MPI_Isend returns an error, some steps into the run
 *   disk      from that same moment, the kernel refuses its writes to files
 *   snapshot  the kernel refuses its writes once it has opened a snapshot
 *   header    the kernel refuses its writes from the one that finishes a snapshot's header
 *   kill      it is killed once it has opened a snapshot
 *   sync      syncing a snapshot fails, which is how NFS reports a full quota */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { HEALTHY_SENDS = 200 };

static int suffers(const char *fault) {
    int rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank == atoi(getenv("FAULTY_RANK")) && strcmp(fault, getenv("FAULT")) == 0;
}

static void refuse_writes(void) {
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0});
}

int MPI_Isend(const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
              MPI_Request *request) {
    static int sends;
    if (++sends == HEALTHY_SENDS) {
        if (suffers("send")) return MPI_ERR_OTHER;
        if (suffers("disk")) refuse_writes();
    }
    return PMPI_Isend(data, count, type, peer, tag, comm, request);
}

int MPI_File_open(MPI_Comm comm, const char *name, int mode, MPI_Info info, MPI_File *file) {
    int status = PMPI_File_open(comm, name, mode, info, file);
    if (suffers("kill")) raise(SIGKILL);
    if (suffers("snapshot")) refuse_writes();
    return status;
}

int MPI_File_write_at(MPI_File file, MPI_Offset offset, const void *data, int count,
                      MPI_Datatype type, MPI_Status *status) {
    if (offset == 0 && count > 0 && suffers("header")) refuse_writes();
    return PMPI_File_write_at(file, offset, data, count, type, status);
}

int MPI_File_sync(MPI_File file) {
    int status = PMPI_File_sync(file);
    return suffers("sync") ? MPI_ERR_IO : status;
}
