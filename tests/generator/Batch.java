import java.io.*;
import java.net.URI;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.TimeUnit;
import java.util.stream.*;
import javax.tools.*;

/** Generated classes that are compiled together, in a folder of their own, and run in one process. */
final class Batch implements AutoCloseable {
    private static final int TIME_LIMIT_SECONDS = 120;
    private static final JavaCompiler JAVAC = ToolProvider.getSystemJavaCompiler();
    /** A file manager keeps the JDK's classes open. */
    private static final ThreadLocal<StandardJavaFileManager> FILES =
            ThreadLocal.withInitial(() -> JAVAC.getStandardFileManager(null, null, null));
    /** The folder of this class, and so of {@link Case}. */
    private static final String SUPPORT = new File(System.getProperty("java.class.path")).getAbsolutePath();

    final Path folder = Files.createTempDirectory("generated");
    /** The classes that were compiled, in the order given. */
    final List<String> names;
    /** What javac said of each of the others. */
    final Map<String, String> errors = new TreeMap<>();

    private static final class Source extends SimpleJavaFileObject {
        final String name, text;

        Source(String name, String text) {
            super(URI.create("string:///" + name + ".java"), Kind.SOURCE);
            this.name = name;
            this.text = text;
        }

        @Override
        public CharSequence getCharContent(boolean ignoreEncodingErrors) {
            return text;
        }
    }

    /** The sources are by the names of their classes. */
    Batch(Map<String, String> sources) throws IOException {
        names = new ArrayList<>(sources.keySet());
        var options = List.of("-d", folder.toString(), "-cp", SUPPORT, "-proc:none", "-nowarn", "-Xmaxerrs", "10000");
        while (!names.isEmpty()) {
            var problems = new DiagnosticCollector<JavaFileObject>();
            var units = names.stream().map(name -> new Source(name, sources.get(name))).toList();
            if (JAVAC.getTask(null, FILES.get(), problems, options, null, units).call()) break;
            for (var problem : problems.getDiagnostics()) {
                if (problem.getKind() != Diagnostic.Kind.ERROR) continue;
                if (problem.getSource() instanceof Source source) errors.putIfAbsent(source.name, problem.toString());
            }
            if (!names.removeAll(errors.keySet())) throw new IOException("javac failed: " + problems.getDiagnostics());
        }
    }

    /** The hash that each class prints, or else how its process failed. If it may fail, the rest run in another. */
    List<String> run(List<String> vm, Path cache, boolean mayFail) throws IOException, InterruptedException {
        var results = new ArrayList<String>();
        File out = Files.createTempFile(folder, "out", "").toFile();
        File err = Files.createTempFile(folder, "err", "").toFile();
        while (results.size() < names.size()) {
            var command = new ArrayList<>(vm);
            command.addAll(List.of("-cp", SUPPORT + File.pathSeparator + folder, "Case"));
            command.addAll(names.subList(results.size(), names.size()));
            var builder = new ProcessBuilder(command).directory(folder.toFile()).redirectOutput(out).redirectError(err);
            builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
            builder.environment().put("RJVM_CACHE_DIR", cache.toString());
            Process process = builder.start();
            boolean hasEnded = process.waitFor(TIME_LIMIT_SECONDS, TimeUnit.SECONDS);
            int status = process.destroyForcibly().waitFor();

            int before = results.size();
            results.addAll(Files.readAllLines(out.toPath()));
            String complaints = Files.readString(err.toPath());
            if (status != 0) {
                if (!mayFail) throw new IOException(vm + " failed at " + names.get(before) + " or later: " + complaints);
                if (results.size() == names.size()) results.remove(results.size() - 1);
                results.add((hasEnded ? "exit status " + status : "no end") + "\n" + complaints);
            }
            for (int i = before; i < results.size(); i++) {
                if (complaints.contains("panicked on " + names.get(i) + ".")) results.set(i, complaints);
            }
            if (complaints.contains("panicked") && !results.contains(complaints)) results.set(before, complaints);
        }
        return results;
    }

    static void delete(Path folder) throws IOException {
        try (Stream<Path> files = Files.walk(folder)) {
            for (Path file : files.sorted(Comparator.reverseOrder()).toList()) Files.delete(file);
        }
    }

    @Override
    public void close() throws IOException {
        delete(folder);
    }
}
