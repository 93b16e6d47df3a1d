// A process that may have no more descriptors, file space or threads gets Java's errors, and carries on.
// options: -Xmx64m -Xlog:disable --enable-native-access=ALL-UNNAMED
import java.io.*;
import java.nio.ByteBuffer;
import java.nio.channels.*;
import java.nio.file.*;
import java.util.*;

public class Resources {
    static final int RLIMIT_FSIZE = 1, RLIMIT_NOFILE = 7;

    /** Sets a soft limit of this process, and returns the old one. */
    static native long limit(int resource, long most);

    static class Late {}

    static void descriptors() throws Throwable {
        Files.writeString(Path.of("file"), "text");
        Pipe.open();
        Await.start(() -> Check.hot("with descriptors", 1, i -> i)).join();
        Check.fails("missing", () -> new FileInputStream("missing"));
        Check.attempt("present", () -> Files.readString(Path.of("file")));
        // Unlike using them up, a limit of zero holds even if the VM closes one of its own.
        long old = limit(RLIMIT_NOFILE, 0);
        Check.attempt("stream", () -> new FileInputStream("file"));
        Check.attempt("channel", () -> FileChannel.open(Path.of("file")));
        Check.attempt("pipe", Pipe::open);
        Check.fails("class in a folder", () -> Class.forName("Resources$Late"));
        Check.attempt("class of the JDK", () -> Class.forName("java.util.concurrent.Exchanger"));
        Check.hot("compiled", i -> new int[i & 63].length);
        Await.start(System::gc).join();
        limit(RLIMIT_NOFILE, old);
        Check.attempt("class afterwards", () -> Class.forName("Resources$Late"));
    }

    static void fileSpace() throws Throwable {
        long old = limit(RLIMIT_FSIZE, 64 << 10);
        try (FileOutputStream out = new FileOutputStream("large")) {
            Check.attempt("stream", () -> { out.write(new byte[100_000]); return "written"; });
            Check.attempt("channel", () -> out.getChannel().write(ByteBuffer.allocate(1)));
        }
        limit(RLIMIT_FSIZE, old);
        Check.show("kept", new File("large").length());
    }

    static void threads() throws Throwable {
        // No address space has room for this stack. `-Xlog:disable` keeps HotSpot from saying so on stdout.
        Thread refused = new Thread(null, () -> System.out.println("ran"), "refused", Long.MAX_VALUE / 2);
        Check.attempt("thread", () -> { refused.start(); return "started"; });
        refused.join();
        Check.show("refused", refused.getState(), refused.isAlive());
        Await.start(() -> System.out.println("the next one runs")).join();
    }

    public static void main(String[] arguments) throws Throwable {
        System.load(new File(Resources.class.getResource("libResources.so").toURI()).getPath());
        descriptors();
        fileSpace();
        threads();
    }
}
