import java.lang.annotation.*;

/** The input sizes of a benchmark's factory. With more than one, each is a benchmark named after its size. */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
public @interface Sizes {
    int[] value();
}
