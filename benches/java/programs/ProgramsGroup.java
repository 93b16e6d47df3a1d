import static java.nio.charset.StandardCharsets.*;

import java.io.*;
import java.net.URI;
import java.nio.file.*;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.*;
import javax.tools.*;
import javax.xml.transform.Templates;
import javax.xml.transform.stream.*;
import org.apache.xalan.processor.TransformerFactoryImpl;
import org.h2.util.ScriptReader;
import org.mozilla.javascript.Context;
import org.mozilla.javascript.Script;
import org.mozilla.javascript.tools.shell.Global;

/** The jobs of benches/apps, repeated in one process. Each checksum covers the job's whole output. */
public class ProgramsGroup {
    static final String APPS = System.getProperty("apps");

    public static Operation javac() throws Exception {
        Path folder = temporaryFolder();
        var tar = new ProcessBuilder("tar", "xzf", "/usr/src/bsh-src/bsh.tar.gz", "-C", folder.toString());
        if (tar.inheritIO().start().waitFor() != 0) throw new IOException("cannot unpack BeanShell's sources");
        List<Path> sources = filesBelow(folder).stream()
                .filter(file -> folder.relativize(file).toString().matches("(src/bsh|asm/src)/.*\\.java"))
                .filter(file -> !file.toString().matches(".*/bsh/(servlet/.*|util/.*|Console.java)"))
                .toList();
        List<String> options = List.of("-g", "-nowarn", "-proc:none", "-cp", folder.toString());
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        return () -> {
            var messages = new StringWriter();
            var classes = new ByteArrayOutputStream();
            try (var files = compiler.getStandardFileManager(null, null, ISO_8859_1)) {
                var units = files.getJavaFileObjectsFromPaths(sources);
                if (!compiler.getTask(messages, writingTo(classes, files), null, options, null, units).call()) {
                    throw new AssertionError(messages);
                }
            }
            return Arrays.hashCode(classes.toByteArray());
        };
    }

    static JavaFileManager writingTo(OutputStream classes, JavaFileManager files) {
        return new ForwardingJavaFileManager<>(files) {
            @Override
            public JavaFileObject getJavaFileForOutput(
                    Location at, String name, JavaFileObject.Kind kind, FileObject source) {
                return new SimpleJavaFileObject(URI.create("memory:///" + name), kind) {
                    @Override public OutputStream openOutputStream() { return classes; }
                };
            }
        };
    }

    public static Operation h2() throws IOException {
        String script = Files.readString(Path.of(APPS, "h2/shop.sql")).replace("'export.csv'", "'memFS:export.csv'");
        return () -> {
            long hash = 0;
            try (var connection = org.h2.Driver.load().connect("jdbc:h2:mem:", new Properties());
                    Statement statement = connection.createStatement();
                    var reader = new ScriptReader(new StringReader(script))) {
                for (String sql; (sql = reader.readStatement()) != null; ) {
                    if (sql.isBlank()) continue;
                    boolean isQuery = statement.execute(sql);
                    hash = 31 * hash + (isQuery ? hashOf(statement.getResultSet()) : statement.getUpdateCount());
                }
            }
            return hash;
        };
    }

    static long hashOf(ResultSet rows) throws Exception {
        long hash = 0;
        for (int columns = rows.getMetaData().getColumnCount(); rows.next(); ) {
            for (int column = 1; column <= columns; column++) {
                hash = 31 * hash + Objects.hashCode(rows.getString(column));
            }
        }
        return hash;
    }

    public static Operation lucene() throws IOException {
        Path index = temporaryFolder().resolve("index");
        return () -> {
            Search.RANDOM.setSeed(5);
            String results = outputOf(() -> Search.main(new String[] {index.toString()}));
            delete(index);
            return results.hashCode();
        };
    }

    public static Operation rhino() throws IOException {
        Context context = Context.enter();
        context.setLanguageVersion(Context.VERSION_ES6);
        Script script = context.compileString(Files.readString(Path.of(APPS, "rhino/sheet.js")), "sheet.js", 1, null);
        return () -> outputOf(() -> script.exec(context, new Global(context))).hashCode();
    }

    public static Operation xalan() throws Exception {
        byte[] readings = outputOf(() -> Readings.main(new String[0])).getBytes(UTF_8);
        var stylesheet = new StreamSource(new File(APPS, "xalan/report.xsl"));
        Templates report = new TransformerFactoryImpl().newTemplates(stylesheet);
        return () -> {
            var html = new StringWriter();
            var xml = new StreamSource(new ByteArrayInputStream(readings));
            report.newTransformer().transform(xml, new StreamResult(html));
            return html.toString().hashCode();
        };
    }

    interface Job { void run() throws Exception; }

    static String outputOf(Job job) throws Exception {
        PrintStream standard = System.out;
        var output = new ByteArrayOutputStream();
        System.setOut(new PrintStream(output, true, UTF_8));
        try {
            job.run();
        } finally {
            System.setOut(standard);
        }
        if (output.size() == 0) throw new AssertionError("the program printed nothing");
        return output.toString(UTF_8);
    }

    /** In memory if possible, so that waiting for the disk is not measured. */
    static Path temporaryFolder() throws IOException {
        Path memory = Path.of("/dev/shm");
        Path parent = Files.isWritable(memory) ? memory : Path.of(System.getProperty("java.io.tmpdir"));
        Path folder = Files.createTempDirectory(parent, "rjvm-bench");
        Runtime.getRuntime().addShutdownHook(new Thread(() -> delete(folder)));
        return folder;
    }

    /** Each folder comes after its contents. */
    static List<Path> filesBelow(Path folder) {
        try (var files = Files.walk(folder)) {
            return files.sorted(Comparator.reverseOrder()).toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static void delete(Path folder) {
        for (Path file : filesBelow(folder)) file.toFile().delete();
    }
}
