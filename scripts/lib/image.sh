# shellcheck shell=bash
# Sourced by the scripts that make container images.

# The same files always give the same archive.
pack() {
	tar --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner "$@"
}

# add_blob DIRECTORY TYPE: stores standard input, and prints the members of its descriptor.
add_blob() {
	local digest

	cat >"$1/blob"
	digest=$(sha256sum <"$1/blob" | cut -c -64)
	mv "$1/blob" "$1/blobs/sha256/$digest"
	printf '"mediaType": "application/vnd.oci.image.%s", "digest": "sha256:%s", "size": %d' \
		"$2" "$digest" "$(stat -c %s "$1/blobs/sha256/$digest")"
}

digest_of() {
	grep -o 'sha256:[0-9a-f]*' <<<"$1"
}

# write_image NAME ROOT OUT MEMBERS: MEMBERS are those of the JSON object that says how to run it.
write_image() {
	local work architecture layer config manifest

	work=$(mktemp -d)
	mkdir -p "$work/blobs/sha256"
	architecture=$("${CC:-cc}" -dumpmachine | sed 's/-.*//; s/x86_64/amd64/; s/aarch64/arm64/')
	chmod 755 "$2"
	layer=$(pack -C "$2" -c . | add_blob "$work" layer.v1.tar)
	config=$(add_blob "$work" config.v1+json <<-END
		{"architecture": "$architecture", "os": "linux", "config": {$4},
		"rootfs": {"type": "layers", "diff_ids": ["$(digest_of "$layer")"]}}
	END
	)
	manifest=$(add_blob "$work" manifest.v1+json <<-END
		{"schemaVersion": 2, "mediaType": "application/vnd.oci.image.manifest.v1+json",
		"config": {$config}, "layers": [{$layer}]}
	END
	)
	echo '{"imageLayoutVersion": "1.0.0"}' >"$work/oci-layout"
	cat >"$work/index.json" <<-END
		{"schemaVersion": 2, "manifests": [{$manifest, "annotations": {
		"io.containerd.image.name": "$1", "org.opencontainers.image.ref.name": "$1"}}]}
	END
	# Docker before version 25 reads only this index.
	cat >"$work/manifest.json" <<-END
		[{"RepoTags": ["$1"], "Config": "blobs/$(digest_of "$config" | tr : /)",
		"Layers": ["blobs/$(digest_of "$layer" | tr : /)"]}]
	END
	pack -C "$work" -cf "$3" blobs index.json manifest.json oci-layout
	rm -r "$work"
}
