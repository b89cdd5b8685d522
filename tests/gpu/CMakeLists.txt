warpsight_cuda_program(known_work)
warpsight_cuda_program(follow_memory FLAGS ${WARPSIGHT_NVCC_LINK} DEPENDS warpsight)
warpsight_cuda_program(in_process FLAGS ${WARPSIGHT_NVCC_LINK} DEPENDS warpsight)
warpsight_cuda_program(faults)
