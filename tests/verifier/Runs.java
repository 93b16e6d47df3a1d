import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;

/**
 * Calls every method of each class that the verifier accepts. The output has a line for each file: its name, a tab, and
 * what the calls gave.
 *
 * <pre>
 * Runs folder ORIGINALS FOLDER            every file, in processes of its own; a class may be "endless"
 * Runs again ORIGINALS FOLDER OUTPUT      those that ended in that earlier output
 * </pre>
 */
public final class Runs {
    private static final String ENDLESS = "endless";
    private static final PrintStream OUT = System.out;
    private static final int[] NUMBERS = {0, 1, 3, -2};

    private static Object argument(Class<?> type, int number) {
        if (type.isArray()) {
            Object array = Array.newInstance(type.componentType(), Math.abs(number));
            for (int i = 0; i < number; i++) Array.set(array, i, argument(type.componentType(), number));
            return array;
        }
        if (type == boolean.class) return number > 0;
        if (type == char.class) return (char) number;
        if (type.isPrimitive()) return (byte) number;
        Stream<Object> objects = Stream.of("text" + number, new ArrayList<>(List.of("a")), new Error(), number);
        return objects.filter(object -> number > 0 && type.isInstance(object)).findFirst().orElse(null);
    }

    private static Object[] arguments(Executable member, int number) {
        member.setAccessible(true);
        return Arrays.stream(member.getParameterTypes()).map(type -> argument(type, number)).toArray();
    }

    /** The text of most objects has an address in it. */
    private static String describe(Object value) {
        if (value == null) return "null";
        boolean isBox = MethodType.methodType(value.getClass()).unwrap().hasPrimitives();
        if (value instanceof Character character) return String.valueOf((int) character);
        return isBox ? value.toString() : value.getClass().getName().split("\\$\\$")[0];
    }

    /** Which of several linkage errors comes first is the VM's choice. */
    private static String describeThrown(Throwable thrown) {
        Throwable cause = thrown instanceof InvocationTargetException ? thrown.getCause() : thrown;
        return cause instanceof LinkageError ? "LinkageError" : describe(cause);
    }

    private static <T extends Executable> List<T> sorted(T[] members) {
        return Arrays.stream(members).sorted(Comparator.comparing(Executable::toString)).toList();
    }

    private static String exercise(Map<String, byte[]> originals, byte[] bytes) {
        List<String> results = new ArrayList<>();
        try {
            Class<?> type = new Verdicts.Inventor(originals).define(null, bytes);
            Linker.link(type);
            for (int number : NUMBERS) {
                Object receiver = null;
                for (Constructor<?> constructor : sorted(type.getDeclaredConstructors())) {
                    try {
                        receiver = constructor.newInstance(arguments(constructor, number));
                    } catch (Throwable thrown) {
                        results.add(describeThrown(thrown));
                    }
                }
                for (Method method : sorted(type.getDeclaredMethods())) {
                    if (receiver == null && !Modifier.isStatic(method.getModifiers())) continue;
                    try {
                        boolean isHash = method.getName().equals("hashCode");
                        Object result = method.invoke(receiver, arguments(method, number));
                        results.add(isHash ? "hash" : describe(result));
                    } catch (Throwable thrown) {
                        results.add(describeThrown(thrown));
                    }
                }
            }
        } catch (Throwable rejected) {
            return "rejected";
        }
        return String.join(" ", results).replaceAll("[^ -~]", "?");
    }

    /** Nothing can stop an endless class but the end of the process. */
    private static void run(String originals, Path folder, Stream<String> names, int milliseconds) throws Exception {
        Map<String, byte[]> classes = Mutants.read(List.of(originals));
        for (String name : names.toList()) {
            byte[] bytes = Files.readAllBytes(folder.resolve(name));
            // If the VM dies, the last line tells where.
            OUT.print(name + "\t");
            FutureTask<String> task = new FutureTask<>(() -> exercise(classes, bytes));
            new Thread(task).start();
            try {
                OUT.println(task.get(milliseconds, TimeUnit.MILLISECONDS));
            } catch (TimeoutException e) {
                OUT.println(ENDLESS);
                Runtime.getRuntime().halt(0);
            }
        }
    }

    private static List<String> names(Path folder) throws IOException {
        try (Stream<Path> files = Files.list(folder)) {
            return files.map(file -> file.getFileName().toString()).sorted().toList();
        }
    }

    private static void runInChildren(String originals, Path folder) throws Exception {
        for (int done = 0, count = names(folder).size(); done < count; ) {
            // The largest frame that a class can ask for does not fit in HotSpot's usual stack.
            Process child = new ProcessBuilder(System.getProperty("java.home") + "/bin/java", "-Xmx256m", "-Xss4m",
                "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:+SuppressFatalErrorMessage", "-Xlog:disable",
                "-XX:-CreateCoredumpOnCrash", "--add-opens=java.base/java.lang.invoke=ALL-UNNAMED",
                "-cp", System.getProperty("java.class.path"), "Runs", "from", originals, folder.toString(), "" + done)
                .redirectError(ProcessBuilder.Redirect.DISCARD).start();
            List<String> lines = child.inputReader().lines().toList();
            if (lines.isEmpty()) throw new IllegalStateException("the child ended with status " + child.waitFor());
            // A class that HotSpot dies of has no result to compare either.
            boolean died = child.waitFor() != 0;
            for (int i = 0; i < lines.size(); i++) {
                OUT.println(lines.get(i) + (died && i == lines.size() - 1 ? ENDLESS : ""));
            }
            done += lines.size();
        }
    }

    public static void main(String[] arguments) throws Exception {
        System.setOut(new PrintStream(OutputStream.nullOutputStream()));
        String originals = arguments[1];
        Path folder = Path.of(arguments[2]);
        switch (arguments[0]) {
            case "folder" -> runInChildren(originals, folder);
            case "from" -> run(originals, folder, names(folder).stream().skip(Long.parseLong(arguments[3])), 700);
            case "again" -> {
                Stream<String> ended = Files.lines(Path.of(arguments[3])).filter(line -> !line.endsWith(ENDLESS));
                run(originals, folder, ended.map(line -> line.split("\t")[0]), 120_000);
            }
            default -> throw new IllegalArgumentException(arguments[0]);
        }
    }
}
