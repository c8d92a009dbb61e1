/* copy FROM TO: the plain read-and-write loop that the benchmark measures against. */
#include <fcntl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static char buffer[128 << 10];
    const int from = argc == 3 ? open(argv[1], O_RDONLY) : -1;
    const int to = from >= 0 ? open(argv[2], O_WRONLY | O_CREAT | O_TRUNC, 0666) : -1;
    ssize_t count = -1;

    while (to >= 0 && (count = read(from, buffer, sizeof buffer)) > 0)
        if (write(to, buffer, (size_t)count) != count)
            return 1;
    return count != 0 || close(to) != 0;
}
