// A loader that fetches classes from an HTTP server, here one on this machine. The server's log shows that linking is
// lazy: a class is fetched when code first uses it, and Unused never is.
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URI;

public class NetworkLoader extends ClassLoader {
    public static class Application implements Runnable {
        public void run() {
            System.out.println("The application has started");
            if (Helper.answer() != 42) Unused.complain();
        }
    }

    public static class Helper {
        public static int answer() { return 42; }
    }

    public static class Unused {
        public static void complain() { System.out.println("Wrong answer"); }
    }

    private final URI server;

    NetworkLoader(URI server) {
        super("network", getPlatformClassLoader());
        this.server = server;
    }

    /** Called for each class that the parent does not have. */
    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        URI address = server.resolve(name.replace('.', '/') + ".class");
        try (InputStream in = address.toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
            byte[] bytes = in.readAllBytes();
            return defineClass(name, bytes, 0, bytes.length);
        } catch (IOException e) {
            throw new ClassNotFoundException(name, e);
        }
    }

    static void serve(HttpExchange exchange) throws IOException {
        String path = exchange.getRequestURI().getPath();
        boolean isOurs = path.matches("/NetworkLoader\\$\\w+\\.class");
        try (exchange; InputStream file = isOurs ? NetworkLoader.class.getResourceAsStream(path) : null) {
            System.out.println("GET " + path + (file == null ? " 404" : " 200"));
            exchange.sendResponseHeaders(file == null ? 404 : 200, 0);
            if (file != null) file.transferTo(exchange.getResponseBody());
        }
    }

    public static void main(String[] arguments) throws Exception {
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.createContext("/", NetworkLoader::serve);
        server.start();
        try {
            ClassLoader loader = new NetworkLoader(URI.create("http://127.0.0.1:" + server.getAddress().getPort() + "/"));
            ((Runnable) loader.loadClass("NetworkLoader$Application").getConstructor().newInstance()).run();
            loader.loadClass("Absent");
        } catch (ClassNotFoundException e) {
            System.out.println(e);
        } finally {
            server.stop(0);
        }
    }
}
