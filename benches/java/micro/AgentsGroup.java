// options: -Djdk.attach.allowAttachSelf -XX:+EnableDynamicAgentLoading
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.sun.tools.attach.VirtualMachine;
import java.io.*;
import java.lang.instrument.*;
import java.nio.file.*;
import java.security.ProtectionDomain;
import java.time.Duration;
import java.util.jar.*;

/** What monitoring agents ask of a VM: new versions of classes, and the stacks of threads. */
public class AgentsGroup {
    private static volatile Instrumentation instrumentation;

    public static void agentmain(String options, Instrumentation given) {
        instrumentation = given;
    }

    private static Instrumentation attach() throws Exception {
        Path jar = Files.createTempFile("agent", ".jar");
        String manifest = "Manifest-Version: 1.0\nAgent-Class: AgentsGroup\nCan-Retransform-Classes: true\n";
        new JarOutputStream(Files.newOutputStream(jar), new Manifest(new ByteArrayInputStream(manifest.getBytes()))).close();
        VirtualMachine.attach("" + ProcessHandle.current().pid()).loadAgent(jar.toString());
        jar.toFile().deleteOnExit();
        return instrumentation;
    }

    /** Changes a text in a class of the JDK and changes it back, and runs each version. */
    public static Operation retransformation() throws Exception {
        Instrumentation agent = attach();
        var transformer = new ClassFileTransformer() {
            public byte[] transform(ClassLoader loader, String name, Class<?> type, ProtectionDomain domain, byte[] old) {
                return type != Duration.class ? null : new String(old, ISO_8859_1).replace("PT0S", "none").getBytes(ISO_8859_1);
            }
        };
        return () -> {
            agent.addTransformer(transformer, true);
            agent.retransformClasses(Duration.class);
            long changed = Duration.ZERO.toString().hashCode();
            agent.removeTransformer(transformer);
            agent.retransformClasses(Duration.class);
            return changed + Duration.ZERO.toString().hashCode();
        };
    }

    private static long below(int depth, Operation operation) throws Throwable {
        return depth == 0 ? operation.run() : below(depth - 1, operation) + 1;
    }

    @Sizes(50)
    public static Operation stackTrace(int depth) {
        return () -> below(depth, () -> new Throwable().getStackTrace()[depth].getLineNumber());
    }

    @Sizes(50)
    public static Operation stackWalk(int depth) {
        StackWalker walker = StackWalker.getInstance();
        return () -> below(depth, () -> walker.walk(frames ->
                frames.limit(depth).mapToLong(frame -> frame.getMethodName().length()).sum()));
    }
}
