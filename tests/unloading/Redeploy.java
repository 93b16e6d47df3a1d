import java.io.InputStream;
import java.net.Proxy;
import java.net.URI;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;

/** Deploys a web application again and again, and uses it. Arguments: its folder, a scratch folder, and how often. */
public class Redeploy {
    public static void main(String[] args) throws Exception {
        int count = Integer.parseInt(args[2]);
        var tomcat = new Tomcat();
        tomcat.setBaseDir(args[1]);
        tomcat.setSilent(true);
        tomcat.setPort(0);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        Context context = tomcat.addWebapp("/shop", args[0]);
        tomcat.start();
        var base = URI.create("http://127.0.0.1:" + tomcat.getConnector().getLocalPort() + "/shop/");
        var memory = new Memory();
        String first = null;
        for (int i = 0; i < count; i++) {
            var pages = new StringBuilder();
            for (String page : new String[] {"catalog.jsp?page=2", "basket", "library.jsp"}) {
                try (InputStream in = base.resolve(page).toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
                    pages.append(new String(in.readAllBytes(), "UTF-8"));
                }
            }
            if (first == null) first = pages.toString();
            if (!first.contentEquals(pages)) throw new AssertionError("deployment " + i + " serves other pages");
            memory.sample();
            // It makes a new class loader, and starts the application afresh.
            context.reload();
        }
        tomcat.stop();
        memory.judge(count + " deployments");
    }
}
