# The messages of a .hits file. The numbers and types are those that seticore's tools read.
@0xd1f3a7c25b9e4086;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("multibeam::io::hits");

struct Hit {
  signal @0 :Signal;
  scan @1 :Scan;
}

struct Signal {
  frequencyMhz @0 :Float64;
  fineChannel @1 :Int32;
  driftSteps @2 :Int32;
  driftHzS @3 :Float64;
  snr @4 :Float32;
  coarseChannel @5 :Int32;
  beam @6 :Int32;
  rows @7 :Int32;
  power @8 :Float32;
  incoherentPower @9 :Float32;
}

struct Scan {
  sourceName @0 :Text;
  firstChannelMhz @1 :Float64;
  channelStepMhz @2 :Float64;
  startMjd @3 :Float64;
  rowS @4 :Float64;
  raHours @5 :Float64;
  decDeg @6 :Float64;
  telescopeId @7 :Int32;
  rows @8 :Int32;
  channels @9 :Int32;
  pixels @10 :List(Float32);
  coarseChannel @11 :Int32;
  firstFineChannel @12 :Int32;
  beam @13 :Int32;
}
