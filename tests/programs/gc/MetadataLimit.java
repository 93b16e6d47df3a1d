// Dead classes make room for new ones before the limit is an error, and a program can go on after that error.
// options: -XX:MaxMetaspaceSize=16m -XX:ReservedCodeCacheSize=3m
import java.lang.ref.SoftReference;
import java.util.ArrayList;
import java.util.List;

public class MetadataLimit {
    static final String PADDING = "x".repeat(60_000);

    /** Its name takes as much room as a large class. */
    static Class<?> define(int number) throws Exception {
        String name = "C" + number + PADDING;
        return new BytesLoader(ClassWriter.face(name)).loadClass(name);
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 200; i++) define(i);
        System.out.println("dead classes made room");

        List<Object> kept = new ArrayList<>();
        for (int i = 0; i < 200; i++) kept.add(new SoftReference<>(define(i)));
        System.out.println("softly held classes made room");

        try {
            for (int i = 0; i < 100_000; i++) kept.add(define(i));
        } catch (OutOfMemoryError error) {
            kept.clear();
            System.out.println(error.getMessage());
        }
        System.out.println(define(0).getName().length());
    }
}
