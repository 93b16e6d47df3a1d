import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Set;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.ClassNameFilter;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs the tests in a folder of classes, less those that match a pattern, and writes how each ended to a file. */
public record RunSuite(PrintWriter report) implements TestExecutionListener {
    public static void main(String[] arguments) throws IOException {
        var request = LauncherDiscoveryRequestBuilder.request()
                .selectors(DiscoverySelectors.selectClasspathRoots(Set.of(Path.of(arguments[0]))))
                .filters(ClassNameFilter.includeClassNamePatterns(".*Test"))
                .filters(ClassNameFilter.excludeClassNamePatterns(".*PerformanceTest|" + arguments[1]))
                // A folder's order is the file system's, and some tests depend on what earlier ones leave behind.
                .configurationParameter("junit.jupiter.testclass.order.default", "org.junit.jupiter.api.ClassOrderer$ClassName");
        try (var report = new PrintWriter(arguments[2])) {
            LauncherFactory.create().execute(request.build(), new RunSuite(report));
        }
        // Tests leave threads running.
        System.exit(0);
    }

    @Override
    public void executionSkipped(TestIdentifier test, String reason) {
        report.println("skipped\t" + test.getUniqueId());
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        String thrown = result.getThrowable().map(cause -> " " + cause.getClass().getName()).orElse("");
        if (test.isTest() || !thrown.isEmpty()) {
            report.println(result.getStatus().name().toLowerCase(Locale.ROOT) + thrown + "\t" + test.getUniqueId());
        }
        if (result.getStatus() == TestExecutionResult.Status.FAILED) {
            System.err.println(test.getUniqueId());
            result.getThrowable().ifPresent(Throwable::printStackTrace);
        }
    }
}
