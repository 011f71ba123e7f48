/*
 * This file is linked into the static binary only. A static C library would load whichever modules
 * the host's nsswitch.conf names (systemd, sss, ldap), and crash in them. It is therefore told to
 * use only "files" and "dns", which are built in.
 */
#include <nss.h>

__attribute__((constructor)) static void use_built_in_name_services(void)
{
	(void)__nss_configure_lookup("passwd", "files");
	(void)__nss_configure_lookup("group", "files");
	(void)__nss_configure_lookup("initgroups", "files");
	(void)__nss_configure_lookup("hosts", "files dns");
}
