// The native methods of JniGroup.java.
#include <jni.h>
#include <string.h>

static jmethodID visit;
static jfieldID weight;

jint JNI_OnLoad(JavaVM *vm, void *reserved) {
    JNIEnv *env;
    (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8);
    jclass class = (*env)->FindClass(env, "JniGroup");
    visit = (*env)->GetMethodID(env, class, "visit", "(I)I");
    weight = (*env)->GetFieldID(env, class, "weight", "I");
    return JNI_VERSION_1_8;
}

jint Java_JniGroup_add(JNIEnv *env, jclass class, jint a, jint b) { return a + b; }

jint Java_JniGroup_weigh(JNIEnv *env, jobject self, jbyteArray record) {
    jint sum = 0, length = (*env)->GetArrayLength(env, record);
    jbyte *bytes = (*env)->GetPrimitiveArrayCritical(env, record, NULL);
    while (length-- > 0) sum += bytes[length];
    (*env)->ReleasePrimitiveArrayCritical(env, record, bytes, JNI_ABORT);
    return sum * (*env)->GetIntField(env, self, weight);
}

jlong Java_JniGroup_visitAll(JNIEnv *env, jobject self, jint count) {
    jlong sum = 0;
    while (count-- > 0 && !(*env)->ExceptionCheck(env)) sum += (*env)->CallIntMethod(env, self, visit, count);
    return sum;
}

jstring Java_JniGroup_exclaim(JNIEnv *env, jclass class, jstring word) {
    char text[64];
    const char *letters = (*env)->GetStringUTFChars(env, word, NULL);
    size_t length = strnlen(letters, sizeof text - 2);
    strcpy((char *)memcpy(text, letters, length) + length, "!");
    (*env)->ReleaseStringUTFChars(env, word, letters);
    return (*env)->NewStringUTF(env, text);
}
