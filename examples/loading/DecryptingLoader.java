// A loader that keeps classes encrypted, and decrypts each one when the VM asks for it.
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntSupplier;
import javax.crypto.Cipher;
import javax.crypto.SecretKey;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

public class DecryptingLoader extends ClassLoader {
    public static class Recipe implements IntSupplier {
        public int getAsInt() { return 2 * Ingredient.grams(); }
    }

    public static class Ingredient {
        public static int grams() { return 125; }
    }

    record Sealed(byte[] nonce, byte[] bytes) {}

    private final Map<String, Sealed> vault;
    private final SecretKey key;

    DecryptingLoader(Map<String, Sealed> vault, SecretKey key) {
        super("vault", getPlatformClassLoader());
        this.vault = vault;
        this.key = key;
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        Sealed sealed = vault.get(name);
        if (sealed == null) throw new ClassNotFoundException(name);
        System.out.println("Decrypting " + name);
        try {
            byte[] bytes = cipher(Cipher.DECRYPT_MODE, key, sealed.nonce(), name).doFinal(sealed.bytes());
            return defineClass(name, bytes, 0, bytes.length);
        } catch (GeneralSecurityException e) {
            throw new ClassNotFoundException(name, e);
        }
    }

    /** The name is authenticated too, so that one class cannot be swapped for another. */
    static Cipher cipher(int mode, SecretKey key, byte[] nonce, String name) throws GeneralSecurityException {
        Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
        cipher.init(mode, key, new GCMParameterSpec(128, nonce));
        cipher.updateAAD(name.getBytes(StandardCharsets.UTF_8));
        return cipher;
    }

    static byte[] random(int length) {
        byte[] bytes = new byte[length];
        new SecureRandom().nextBytes(bytes);
        return bytes;
    }

    int cook() throws ReflectiveOperationException {
        return ((IntSupplier) loadClass("DecryptingLoader$Recipe").getConstructor().newInstance()).getAsInt();
    }

    public static void main(String[] arguments) throws Exception {
        SecretKey key = new SecretKeySpec(random(16), "AES");
        Map<String, Sealed> vault = new HashMap<>();
        for (String name : List.of("DecryptingLoader$Recipe", "DecryptingLoader$Ingredient")) {
            try (InputStream in = DecryptingLoader.class.getResourceAsStream(name + ".class")) {
                byte[] nonce = random(12);
                vault.put(name, new Sealed(nonce, cipher(Cipher.ENCRYPT_MODE, key, nonce, name).doFinal(in.readAllBytes())));
            }
        }
        System.out.println(new DecryptingLoader(vault, key).cook() + " grams");

        // The damage shows only when Recipe first calls Ingredient, as an error of linking.
        vault.get("DecryptingLoader$Ingredient").bytes()[0] ^= 1;
        try {
            new DecryptingLoader(vault, key).cook();
        } catch (NoClassDefFoundError e) {
            System.out.println(e + ", caused by " + e.getCause().getCause().getClass().getSimpleName());
        }
    }
}
