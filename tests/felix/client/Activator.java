package client;

import greeting.Greeter;
import java.util.function.Supplier;
import org.osgi.framework.BundleActivator;
import org.osgi.framework.BundleContext;
import org.osgi.framework.FrameworkUtil;

/** Uses whichever version of the package its bundle is wired to, and offers that as a service. */
public class Activator implements BundleActivator {
    public void start(BundleContext context) {
        String name = context.getBundle().getSymbolicName() + " " + context.getBundle().getVersion();
        System.out.println(name + " starts with greeting " + FrameworkUtil.getBundle(Greeter.class).getVersion());
        context.registerService(Supplier.class, () -> Greeter.greet(name), null);
    }

    public void stop(BundleContext context) {
        System.out.println(context.getBundle().getSymbolicName() + " stops");
    }
}
