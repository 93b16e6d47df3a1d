// The JDK's native libraries: files, mappings, zip, loopback sockets and child processes.
import java.io.*;
import java.net.*;
import java.nio.ByteBuffer;
import java.nio.channels.*;
import java.nio.file.*;
import java.util.zip.*;

public class InputOutput {
    static void files(Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("naïve 文件.txt"), "first\nsecond\n");
        try (RandomAccessFile random = new RandomAccessFile(file.toFile(), "rw")) {
            random.seek(6);
            random.write('S');
            random.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 5).put(0, (byte) 'F');
        }
        Check.show("file", Files.readAllLines(file), Files.size(file), folder.toFile().list());
        Files.delete(file);
        Check.fails("stream of absent file", () -> new FileInputStream(file.toFile()));
        Check.fails("size of absent file", () -> Files.size(file));
    }

    static void zip(Path folder) throws IOException {
        Path archive = folder.resolve("archive.zip");
        try (ZipOutputStream out = new ZipOutputStream(Files.newOutputStream(archive))) {
            out.putNextEntry(new ZipEntry("entry"));
            for (int i = 0; i < 5000; i++) out.write(Integer.toString(i * i).getBytes());
        }
        try (ZipFile in = new ZipFile(archive.toFile())) {
            ZipEntry entry = in.getEntry("entry");
            Check.show("zip", in.getInputStream(entry).readAllBytes().length, entry.getCrc());
        }
        Files.delete(archive);
        try (InputStream in = Object.class.getResourceAsStream("Object.class")) {
            Check.show("image resource", in.readNBytes(4));
        }
    }

    static void sockets() throws Exception {
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                SocketChannel client = SocketChannel.open(server.getLocalSocketAddress());
                Selector selector = Selector.open()) {
            Thread echo = Await.start(() -> {
                try (Socket socket = server.accept()) { socket.getOutputStream()
                    .write(socket.getInputStream().read() + 1); }
            });
            client.write(ByteBuffer.wrap(new byte[] {41}));
            client.configureBlocking(false).register(selector, SelectionKey.OP_READ);
            selector.select();
            ByteBuffer reply = ByteBuffer.allocateDirect(1);
            Check.show("socket", client.read(reply), reply.get(0));
            echo.join();
        }
        Pipe pipe = Pipe.open();
        Thread reader = Await.start(() -> Check.fails("interrupted read", () -> pipe.source()
            .read(ByteBuffer.allocate(1))));
        Thread.sleep(30);
        reader.interrupt();
        reader.join();
    }

    public static void main(String[] arguments) throws Throwable {
        Path folder = Files.createTempDirectory(Path.of("."), "files");
        files(folder);
        zip(folder);
        Files.delete(folder);
        sockets();
        ProcessBuilder builder = new ProcessBuilder("sh", "-c", "read line; echo \"$line $WORD\"; exit 3");
        builder.environment().put("WORD", "child");
        Process child = builder.start();
        try (OutputStream out = child.getOutputStream()) { out.write("hello\n".getBytes()); }
        Check.show("process", new String(child.getInputStream().readAllBytes()).trim(), child.waitFor(),
            System.in.read());
    }
}
