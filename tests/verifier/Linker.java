import java.lang.invoke.MethodHandles;
import java.lang.reflect.Field;

/** Links a class without initialising it or loading any other. Needs java.lang.invoke to be opened. */
final class Linker {
    private static final MethodHandles.Lookup TRUSTED = trustedLookup();

    private static MethodHandles.Lookup trustedLookup() {
        try {
            Field field = MethodHandles.Lookup.class.getDeclaredField("IMPL_LOOKUP");
            field.setAccessible(true);
            return (MethodHandles.Lookup) field.get(null);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    /** The VM links a class before it looks for a member there. */
    static void link(Class<?> type) throws Throwable {
        try {
            TRUSTED.findStaticGetter(type, "no such field", int.class);
        } catch (NoSuchFieldException expected) {
            return;
        } catch (IllegalAccessException e) {
            throw e.getCause();
        }
    }
}
