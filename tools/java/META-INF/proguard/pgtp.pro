# What pgtp_jni.c finds by name.
-keepclasseswithmembernames class pgtp.Native { native <methods>; }
-keep class pgtp.Event, pgtp.Event$Closed, pgtp.PgtpException { <init>(...); }
# Errors name these.
-keepnames class * extends pgtp.Handle
