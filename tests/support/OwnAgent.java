import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.*;
import java.lang.instrument.Instrumentation;
import java.lang.reflect.Method;
import java.util.jar.*;

/** Makes a program its own agent. It needs {@code --add-opens=java.instrument/sun.instrument=ALL-UNNAMED}. */
public final class OwnAgent {
    private static Instrumentation instrumentation;

    public static void agentmain(String options, Instrumentation given) {
        instrumentation = given;
    }

    public static Instrumentation load() throws Exception {
        String text = "Manifest-Version: 1.0\nLauncher-Agent-Class: OwnAgent\nCan-Redefine-Classes: true\n"
            + "Can-Retransform-Classes: true\nCan-Set-Native-Method-Prefix: true\n";
        new JarOutputStream(new FileOutputStream("agent.jar"), new Manifest(new ByteArrayInputStream(text.getBytes())))
            .close();
        Method load = Class.forName("sun.instrument.InstrumentationImpl").getMethod("loadAgent", String.class);
        load.setAccessible(true);
        load.invoke(null, "agent.jar");
        return instrumentation;
    }

    /** Each character stands for one byte. */
    public static byte[] replace(byte[] bytes, String old, String with) {
        return new String(bytes, ISO_8859_1).replace(old, with).getBytes(ISO_8859_1);
    }
}
