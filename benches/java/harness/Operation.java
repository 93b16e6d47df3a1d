/** The work that a benchmark repeats. It returns a checksum, the same each time and on every VM. */
public interface Operation {
    long run() throws Throwable;
}
