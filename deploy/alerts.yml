groups:
  - name: warpsight
    rules:
      # The second half catches a GPU that the driver no longer lists.
      - alert: GpuLost
        expr: >-
          warpsight_gpu_up == 0
          or (max_over_time(warpsight_gpu_up[1h]) unless on (instance, gpu) warpsight_gpu_up)
          and on (instance) warpsight_build_info
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} does not answer."

      - alert: GpuDriverStuck
        expr: warpsight_gpu_sample_age_seconds > 60
        labels: {severity: critical}
        annotations:
          summary: "A call to the driver about GPU {{ $labels.gpu }} on {{ $labels.instance }} has not returned."

      - alert: GpuXid
        expr: warpsight_gpu_last_xid and increase(warpsight_gpu_xid_errors_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} reported Xid {{ $value }}."

      - alert: GpuMemoryErrors
        expr: >-
          increase(warpsight_gpu_ecc_errors_total{kind="uncorrected"}[10m]) > 0
          or warpsight_gpu_remapping_failed == 1
        labels: {severity: critical}
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} has memory errors that it cannot correct."

      # The second half catches a job whose first scrape already has errors.
      - alert: JobCudaErrors
        expr: >-
          increase(warpsight_job_errors_total[10m]) > 0
          or (warpsight_job_errors_total > 0 unless warpsight_job_errors_total offset 10m)
        labels: {severity: warning}
        annotations:
          summary: "CUDA calls are failing in job {{ $labels.job_id }} on {{ $labels.instance }}."

      - alert: JobHung
        expr: warpsight_job_hang_seconds{cause!~"checkpoint|compilation"} > 120
        labels: {severity: critical}
        annotations:
          summary: "Job {{ $labels.job_id }} on {{ $labels.instance }} stands still. Run `warpsight report` on its capture."

      # At the present rate, the GPU's free memory lasts less than six hours.
      - alert: JobMemoryLeak
        expr: >-
          warpsight_job_leak_bytes_per_step / warpsight_job_recent_step_time_seconds * 6 * 3600
          > on (instance, gpu) group_left warpsight_gpu_memory_free_bytes
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_id }} on {{ $labels.instance }} leaks memory, and will fill GPU {{ $labels.gpu }}."

      - alert: GpuIdleButAllocated
        expr: warpsight_gpu_utilization_ratio < 0.05 and warpsight_gpu_memory_used_bytes > 2^30
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} has held memory and done no work for 30 minutes."

      - alert: JobWastesItsGpu
        expr: >-
          sum without (cause) (warpsight_job_budget_ratio{cause!~"compute|recording|unknown"}) > 0.5
          and on (instance, job_id) warpsight_job_running == 1
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "GPU {{ $labels.gpu }} waits for over half of each step of {{ $labels.user }}'s job {{ $labels.job_id }}."

      - alert: JobSlowedDown
        expr: >-
          warpsight_job_recent_step_time_seconds > 1.5 * warpsight_job_step_time_seconds
          and on (instance, job_id) warpsight_job_running == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The steps of job {{ $labels.job_id }} on {{ $labels.instance }} take half as long again as their mean."
