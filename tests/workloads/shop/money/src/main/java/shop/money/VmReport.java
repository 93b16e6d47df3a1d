package shop.money;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import javax.annotation.processing.AbstractProcessor;
import javax.annotation.processing.RoundEnvironment;
import javax.annotation.processing.SupportedAnnotationTypes;
import javax.annotation.processing.SupportedOptions;
import javax.lang.model.SourceVersion;
import javax.lang.model.element.TypeElement;

/** Notes which VM it runs on: that of the tests, or as an annotation processor that of the compiler. */
@SupportedAnnotationTypes("*")
@SupportedOptions("vm.report")
public class VmReport extends AbstractProcessor {
    public static void write(String file) {
        try {
            Files.writeString(Path.of(file), System.getProperty("java.vm.name") + "," + System.getProperty("java.home"));
        } catch (IOException cause) {
            throw new UncheckedIOException(cause);
        }
    }

    @Override
    public SourceVersion getSupportedSourceVersion() {
        return SourceVersion.latest();
    }

    @Override
    public boolean process(Set<? extends TypeElement> annotations, RoundEnvironment round) {
        write(processingEnv.getOptions().get("vm.report"));
        return false;
    }
}
