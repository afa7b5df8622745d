#!/usr/bin/perl
# Has hipify-perl's habits: it rewrites comments and strings too, and adds a first line to device code.
for my $name (grep { !/^-/ } @ARGV) {
    die "a shell would misread $name\n" if $name =~ /[^\w.]/;
    open(my $in, "<", $name) or die;
    local $/;
    $_ = <$in>;
    sleep 600 if /HIPIFY_HANGS/;
    die "out of patience\n" if /HIPIFY_DIES/;
    s/\bcuda(Malloc|Free|OwnHelper)\b/hip$1/g;
    s/cuda_runtime\.h/hip\/hip_runtime.h/g;
    s/curand\.h/hiprand\/hiprand.h/g;
    s/HIPIFY_SPLITS/\n\n/;
    open(my $out, ">", $name) or die;
    print $out "#include \"hip/hip_runtime.h\"\n" if /__global__/;
    print $out $_;
}
