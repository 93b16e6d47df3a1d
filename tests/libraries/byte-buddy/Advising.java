import static net.bytebuddy.matcher.ElementMatchers.*;

import java.net.URI;
import net.bytebuddy.agent.ByteBuddyAgent;
import net.bytebuddy.agent.builder.AgentBuilder;
import net.bytebuddy.asm.Advice;

/** Advises a method of the program and one of the JDK while another thread runs them, and takes the advice back. */
public class Advising {
    static volatile long latest;

    static class Doubling {
        @Advice.OnMethodExit static void exit(@Advice.Return(readOnly = false) int result) { result *= 2; }
    }

    static int weight() { return 5; }

    static long measure(URI address) { return 1000L * weight() + address.getPort(); }

    static void showOnceItIsNot(long old) throws InterruptedException {
        while (latest == old) Thread.sleep(1);
        Thread.sleep(200);
        System.out.println(latest);
    }

    public static void main(String[] arguments) throws Exception {
        URI address = URI.create("scheme://host:80");
        Thread worker = new Thread(() -> { while (true) latest = measure(address); });
        worker.setDaemon(true);
        worker.start();
        showOnceItIsNot(0);

        var instrumentation = ByteBuddyAgent.install();
        long before = latest;
        var transformer = new AgentBuilder.Default()
                .disableClassFormatChanges()
                .with(AgentBuilder.RedefinitionStrategy.RETRANSFORMATION)
                .ignore(none())
                .type(namedOneOf("Advising", "java.net.URI"))
                .transform((builder, type, loader, module, domain) ->
                        builder.visit(Advice.to(Doubling.class).on(namedOneOf("weight", "getPort"))))
                .installOn(instrumentation);
        showOnceItIsNot(before);
        before = latest;
        transformer.reset(instrumentation, AgentBuilder.RedefinitionStrategy.RETRANSFORMATION);
        showOnceItIsNot(before);
    }
}
