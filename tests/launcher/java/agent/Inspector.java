import com.sun.tools.attach.*;
import java.lang.management.*;
import javax.management.remote.*;

/** Uses the attach API on the process whose id it is given, and then JMX. */
public class Inspector {
    public static void main(String[] arguments) throws Exception {
        VirtualMachine target = VirtualMachine.attach(arguments[0]);
        target.loadAgent("late.jar", "now");
        System.out.println(target.getSystemProperties().get("watcher"));
        for (String agent : new String[] {"missing.jar", "jdwp"}) {
            try {
                if (agent.endsWith(".jar")) target.loadAgent(agent); else target.loadAgentLibrary(agent);
            } catch (AgentLoadException e) {
                System.out.println(e.getMessage());
            }
        }
        try (var connector = JMXConnectorFactory.connect(new JMXServiceURL(target.startLocalManagementAgent()))) {
            var threads = ManagementFactory.getPlatformMXBean(connector.getMBeanServerConnection(), ThreadMXBean.class);
            System.out.println(threads.findDeadlockedThreads().length + " deadlocked");
        }
    }
}
