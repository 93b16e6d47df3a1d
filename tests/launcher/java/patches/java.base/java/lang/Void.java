package java.lang;

/** Replaces a class that the JDK needs before it has modules. */
public final class Void {
    @SuppressWarnings("unchecked")
    public static final Class<Void> TYPE = (Class<Void>) Class.getPrimitiveClass("void");
    public static final int PATCHED = 1;
}
