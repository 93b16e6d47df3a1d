import static net.bytebuddy.matcher.ElementMatchers.named;

import java.lang.instrument.Instrumentation;
import net.bytebuddy.agent.builder.AgentBuilder;
import net.bytebuddy.asm.Advice;

/** An agent that changes the result of `Shop.price`. Its option is the percentage to take off. */
public class Discount {
    public static int percent;

    @Advice.OnMethodExit
    static void afterPrice(@Advice.Return(readOnly = false) long price) {
        price -= price * percent / 100;
    }

    public static void premain(String option, Instrumentation instrumentation) {
        percent = Integer.parseInt(option);
        new AgentBuilder.Default()
                .disableClassFormatChanges()
                .with(AgentBuilder.RedefinitionStrategy.RETRANSFORMATION)
                .with(AgentBuilder.Listener.StreamWriting.toSystemError().withErrorsOnly())
                .type(named("Shop"))
                .transform((builder, type, loader, module, domain) ->
                        builder.visit(Advice.to(Discount.class).on(named("price"))))
                .installOn(instrumentation);
    }
}
