import java.lang.reflect.Method;
import java.util.*;
import java.util.concurrent.Callable;

/** Finds benchmarks: {@code CallsGroup.tailCall} is {@code calls/tail-call}. As a program, lists the named groups. */
public final class Catalogue {
    public static void main(String[] groups) throws Exception {
        for (String group : groups) benchmarksOf(group).keySet().forEach(System.out::println);
    }

    static Operation setUp(String name) throws Exception {
        var benchmarks = benchmarksOf(name.split("/")[0]);
        if (!benchmarks.containsKey(name)) {
            throw new IllegalArgumentException(name + " is not in " + benchmarks.keySet());
        }
        return benchmarks.get(name).call();
    }

    private static Map<String, Callable<Operation>> benchmarksOf(String group) throws ClassNotFoundException {
        var benchmarks = new TreeMap<String, Callable<Operation>>();
        Class<?> holder = Class.forName(Character.toUpperCase(group.charAt(0)) + group.substring(1) + "Group");
        for (Method factory : holder.getMethods()) {
            if (factory.getReturnType() != Operation.class) continue;
            String name = group + "/" + hyphenated(factory.getName());
            Sizes sizes = factory.getAnnotation(Sizes.class);
            if (sizes == null) {
                benchmarks.put(name, () -> (Operation) factory.invoke(null));
                continue;
            }
            for (int size : sizes.value()) {
                String suffix = sizes.value().length > 1 ? "/" + size : "";
                benchmarks.put(name + suffix, () -> (Operation) factory.invoke(null, size));
            }
        }
        return benchmarks;
    }

    private static String hyphenated(String camelCase) {
        var name = new StringBuilder();
        for (char c : camelCase.toCharArray()) {
            if (Character.isUpperCase(c)) name.append('-');
            name.append(Character.toLowerCase(c));
        }
        return name.toString();
    }
}
