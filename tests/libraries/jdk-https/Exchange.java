import com.sun.net.httpserver.*;
import java.io.File;
import java.net.*;
import java.net.http.*;
import java.security.KeyStore;
import java.util.Arrays;
import java.util.Random;
import javax.net.ssl.*;

public class Exchange {
    public static void main(String[] arguments) throws Exception {
        char[] password = "secret".toCharArray();
        KeyStore store = KeyStore.getInstance(new File("keys.p12"), password);
        KeyManagerFactory keys = KeyManagerFactory.getInstance("PKIX");
        keys.init(store, password);
        TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(store);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);

        HttpsServer server = HttpsServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.setHttpsConfigurator(new HttpsConfigurator(context));
        server.createContext("/", exchange -> {
            byte[] body = exchange.getRequestBody().readAllBytes();
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
            exchange.close();
        });
        server.start();
        try {
            byte[] body = new byte[300_000];
            new Random(1).nextBytes(body);
            URI address = URI.create("https://127.0.0.1:" + server.getAddress().getPort());
            HttpRequest request = HttpRequest.newBuilder(address).POST(HttpRequest.BodyPublishers.ofByteArray(body)).build();
            for (String suite : new String[] {"TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256",
                    "TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256"}) {
                SSLParameters parameters = new SSLParameters(new String[] {suite});
                var response = client().sslContext(context).sslParameters(parameters).build()
                        .sendAsync(request, HttpResponse.BodyHandlers.ofByteArray()).get();
                System.out.println(response.statusCode() + " " + response.sslSession().orElseThrow().getProtocol() + " "
                        + Arrays.equals(body, response.body()));
            }
            client().build().send(request, HttpResponse.BodyHandlers.discarding());
        } catch (SSLHandshakeException untrusted) {
            System.out.println("refused without the certificate");
        } finally {
            server.stop(0);
        }
    }

    static HttpClient.Builder client() { return HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY); }
}
